"""Events as files: export, import, and copying from one site to another."""
