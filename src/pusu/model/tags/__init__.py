"""Several labels per text: the Tagger, with its own scoring and tuning over one shared table of counts."""
