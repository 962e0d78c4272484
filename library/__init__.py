"""What is installed: models, landmark sets, downloads and the registrars made from them."""
