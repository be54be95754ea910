"""The manual, installed with the package so that Help can show it offline."""
