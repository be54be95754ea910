"""What a project is. Everything here is immutable, and knows neither Qt nor torch."""
