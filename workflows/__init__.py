"""What both shells do: given points, batches and research."""
