"""Step 2: what each column means, and its unit. Both come from the file or the user, never from a guess."""
