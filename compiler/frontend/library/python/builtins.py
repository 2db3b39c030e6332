"""The builtins that programs reach through their module, because they have shadowed the plain names."""

from _tilekern import builtin

abs = builtin("abs")
all = builtin("all")
any = builtin("any")
bool = builtin("bool")
float = builtin("float")
int = builtin("int")
len = builtin("len")
max = builtin("max")
min = builtin("min")
pow = builtin("pow")
print = builtin("print")
range = builtin("range")
round = builtin("round")
slice = builtin("slice")
sorted = builtin("sorted")
sum = builtin("sum")
