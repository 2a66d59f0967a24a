"""What `review` does, apart from its pages: the eyes, their answers and the verdicts on them."""
