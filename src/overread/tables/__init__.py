"""Users' files, read as they are and turned into a cohort."""
