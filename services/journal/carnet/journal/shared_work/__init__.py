"""What replicas of another service share so as not to repeat work. None of it is journalled or backed up."""
