"""This folder goes on PYTHONPATH, so that every Python process started from ours runs its `sitecustomize`."""
