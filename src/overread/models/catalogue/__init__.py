"""Eight published chest X-ray models: their cards, and the code that a card cannot express."""
