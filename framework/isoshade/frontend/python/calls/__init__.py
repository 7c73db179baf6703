"""What each callable means: helpers, constructors, builtins and the methods of resources."""
