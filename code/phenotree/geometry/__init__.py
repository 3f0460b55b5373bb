"""Structure in plain arrays: principal components and principal trees."""
