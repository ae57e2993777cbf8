"""Development scripts. None is part of the installed program."""
