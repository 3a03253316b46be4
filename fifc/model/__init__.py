"""The model that users hold: training it, changing it and saving it."""
