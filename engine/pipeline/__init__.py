"""The cached stages from source files to a labelled, checked dataset."""
