from hierapp.jobs.contrasts import contrast

__all__ = ["contrast"]
