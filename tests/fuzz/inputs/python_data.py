a = [1, 2.5, "three", (4,), {5: 6}, {7}, None, b"8"]
b = {k: v for k, v in zip("abc", range(3)) if v}
c = sorted(b.items(), key=lambda p: -p[1])[::-1] + a[1:-1:2] * 2
d = f"{a[1]:>8.2f} {c!r} %d" % (1 << 4) + "x,y".split(",")[0].upper().center(5) + "{0}{n}".format(1, n=2)
x, *y = divmod(-7, 2) + (round(2.5), int("12", 8), pow(2, 5, 7), 3**-1)
del a[0], b["b"]
a[1:3] = reversed(y)
