"""What the window and the command line run: a project in, a project out, with progress."""
