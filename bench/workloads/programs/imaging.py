"""Images and signals."""

from bench.workloads.programs.registry import program


@program("imaging")
def phase_retrieval(cp, rng):
    image = rng.rand(1024, 1024, dtype="f4")
    magnitude, support = cp.abs(cp.fft.fft2(image)), image > 0.2

    def run():
        guess = support.astype("f4")
        for _ in range(10):
            spectrum = cp.fft.fft2(guess)
            back = cp.fft.ifft2(magnitude * spectrum / (cp.abs(spectrum) + 1e-6)).real
            guess = cp.where(support & (back > 0), back, guess - 0.9 * back)
        return guess

    return run


@program("imaging")
def photo_pipeline(cp, rng):
    photos = rng.randint(0, 256, (8, 1080, 1920, 3)).astype("u1")

    def run():
        x = (photos.astype("f4") / 255) ** 2.2
        grey = 0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]
        edges = cp.hypot(grey[:, 1:, 1:] - grey[:, :-1, 1:], grey[:, 1:, 1:] - grey[:, 1:, :-1])
        return (cp.clip(edges / edges.max(), 0, 1) * 255).astype("u1")

    return run


@program("imaging")
def signal_to_noise_ratio(cp, rng):
    clean, noisy = rng.randint(0, 256, (2, 32, 1080, 1920)).astype("u1")

    def run():
        error = ((clean.astype("f4") - noisy.astype("f4")) ** 2).mean(axis=(1, 2))
        return 10 * cp.log10(255**2 / error)

    return run


@program("imaging")
def otsu_threshold(cp, rng):
    image = (abs(rng.randn(4096, 4096)) * 60).clip(0, 255).astype("u1")

    def run():
        counts = cp.bincount(image.ravel(), minlength=256)
        below, mass = cp.cumsum(counts), cp.cumsum(counts * cp.arange(256.0))
        between = (mass[-1] * below / below[-1] - mass) ** 2 / (below * (below[-1] - below) + 1)
        return image[image > between.argmax()].mean()

    return run


@program("imaging")
def structural_similarity(cp, rng):
    from cupyx.scipy.ndimage import gaussian_filter

    x, y = rng.rand(2, 3000, 4000, dtype="f4")

    def run():
        mx, my = gaussian_filter(x, 1.5), gaussian_filter(y, 1.5)
        vx, vy = gaussian_filter(x * x, 1.5) - mx * mx, gaussian_filter(y * y, 1.5) - my * my
        both = gaussian_filter(x * y, 1.5) - mx * my
        above = (2 * mx * my + 1e-4) * (2 * both + 9e-4)
        return (above / ((mx**2 + my**2 + 1e-4) * (vx + vy + 9e-4))).mean(dtype="f8")

    return run


@program("signals")
def spectrogram(cp, rng):
    sound, window = rng.randn(20_000_000).astype("f4"), cp.hanning(1024).astype("f4")

    def run():
        frames = cp.lib.stride_tricks.sliding_window_view(sound, 1024)[::512]
        power = cp.abs(cp.fft.rfft(frames * window)) ** 2
        return 10 * cp.log10(power.mean(axis=0))

    return run
