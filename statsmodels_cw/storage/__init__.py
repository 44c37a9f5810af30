"""The format of saved fits, and its migration."""
