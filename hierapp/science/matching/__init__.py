"""Learn one tree from how each dataset labels the cells of the others."""
