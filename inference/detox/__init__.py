"""Takes the harm out of a post, and checks that it is out."""
