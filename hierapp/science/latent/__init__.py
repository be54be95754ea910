"""Neural models of counts. Only this package imports torch."""
