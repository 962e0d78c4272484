"""Small files in the layouts of GNM and FLAME, made from the starter, and a server for them."""

import hashlib
import io
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from headfit.core.model.landmarks import MULTI_PIE
from headfit.library.downloads import Download, RemoteFile
from headfit.library.models import load_model

GNM_SHIFT = np.array([0, 0.3, 0.03])
_GNM_GROUPS = {
    "tongue": "tongue",
    "left_eye": "eye_left",
    "skin": "skin",
    "right_eye": "eye_right",
    "upper_teeth_and_gums": "teeth_upper",
    "lower_teeth_and_gums": "teeth_lower",
}


def use_empty_home(monkeypatch, folder):
    monkeypatch.setenv("HEADFIT_HOME", str(folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def gnm_arrays():
    starter = load_model()
    return {
        "template_vertex_positions": (starter.mean / 1000 + GNM_SHIFT).astype("f4"),
        "vertex_identity_basis": starter.identity[:5] / 1000,
        "identity_names": np.array(["head_000", "head_001", "head_002", "eyes_000", "teeth_000"]),
        "expression_basis": starter.expression[:3] / 1000,
        "expression_names": np.array(["lower_face_region_000", "tongue_mean", "pupils_000"]),
        "quads": starter.polygon_corners.reshape(-1, 4),
        "quad_uvs": starter.uvs.reshape(-1, 4, 2),
        "vertex_groups": np.array([starter.regions[own] for own in _GNM_GROUPS.values()], "f4"),
        "vertex_group_names": np.array(list(_GNM_GROUPS)),
    }


def gnm_files():
    """The content of each file, by name."""
    spots, archive = load_model().landmark_sets[MULTI_PIE].spots, io.BytesIO()
    np.savez(archive, **gnm_arrays())
    lines = [
        " ".join(f"{corner} {abs(weight):.3f}" for corner, weight in zip(*row, strict=True))
        for row in zip(spots.corners, spots.weights, strict=True)
    ]
    return {"gnm_head.npz": archive.getvalue(), "head_sparse_68.txt": "\n".join(lines).encode()}


def download_of(files, address):
    remote = [
        RemoteFile(name, f"{address}/{name}", len(content), hashlib.sha256(content).hexdigest())
        for name, content in files.items()
    ]
    return Download(title="GNM Head", licence="Apache-2.0", files=tuple(remote))


@contextmanager
def serving(files):
    """Yields a loopback address, and the paths asked for. Its folders each misbehave in one way."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            _, way, name = self.path.split("/")
            content = files[name]
            if way == "missing":
                return self.send_error(404)
            self.send_response(302 if way == "moved" else 200)
            if way == "moved":
                self.send_header("Location", f"/fine/{name}")
                content = b""
            content = {"wrong": content[::-1], "long": content * 2}.get(way, content)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if way == "cut" else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a cancelled download hangs up
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
