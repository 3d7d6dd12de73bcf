"""TFLite and Circle: two flatbuffer schemas so alike that one reader and one writer serve both."""
