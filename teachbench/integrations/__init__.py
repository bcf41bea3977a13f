"""Teachers inside other libraries' trainers. Each module needs its library."""
