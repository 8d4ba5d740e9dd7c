"""Finding, following and measuring faces."""
