
// Included in the body of a function.
if (n > 1)
  n += 2;
ITEM(3)
