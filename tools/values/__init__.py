"""Values as people write them: literals and data files coming in, printed text going out."""
