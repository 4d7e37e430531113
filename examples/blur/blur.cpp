// Blurs a made-up image. Both passes do the same arithmetic, but one walks memory the slow way.
#include <cstdio>
#include <cstdlib>

constexpr int size = 2048, radius = 4;

[[gnu::noinline]] float *make_image(unsigned seed) {
  auto *image = static_cast<float *>(std::malloc(size * size * sizeof(float)));
  for (int i = 0; i < size * size; ++i)
    image[i] = (seed = seed * 1664525 + 1013904223) >> 24;
  return image;
}

inline float average(const float *centre, int step) {
  float sum = 0;
  for (int i = -radius; i <= radius; ++i)
    sum += centre[i * step];
  return sum / (2 * radius + 1);
}

[[gnu::noinline]] void blur_line(const float *in, float *out, int step) {
  for (int i = radius; i < size - radius; ++i)
    out[i * step] = average(in + i * step, step);
}

[[gnu::noinline]] void blur(float *image, float *scratch) {
  for (int row = 0; row < size; ++row)
    blur_line(image + row * size, scratch + row * size, 1);
  for (int column = 0; column < size; ++column)
    blur_line(scratch + column, image + column, size);
}

int main() {
  float *image = make_image(1);
  float *scratch = make_image(2);
  for (int pass = 0; pass < 8; ++pass)
    blur(image, scratch);
  std::printf("%f\n", image[size * size / 2 + size / 2]);
}
