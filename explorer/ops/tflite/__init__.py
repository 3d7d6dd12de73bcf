"""What the ops of TFLite and Circle mean."""
