"""Neural models of counts. Importing most of them loads torch, which is slow."""
