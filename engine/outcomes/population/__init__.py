"""Selection of a study's rows and their terms, which precedes labelling."""
