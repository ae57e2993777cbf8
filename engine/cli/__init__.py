"""The command-line interface. It sends the same requests as the window."""
