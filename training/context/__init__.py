"""The model that scores words beside what a picture shows."""
