"""Model cards, back ends and the prediction run."""
