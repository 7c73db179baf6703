"""Write a shader as a typed Python function. Get the same pixels from every back end."""
