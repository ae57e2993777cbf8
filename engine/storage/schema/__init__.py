"""The declared schema of the study file. It is independent of the classes in memory."""
