"""The dataset panel, and the jobs that are run on datasets."""
