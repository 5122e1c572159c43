// Function pointers, a switch, bulk memory, SIMD and the C library, folded into one number.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wasm_simd128.h>

static int ascending(const void *a, const void *b) { return memcmp(a, b, sizeof(uint32_t)); }

__attribute__((export_name("run"))) uint32_t run(uint32_t seed) {
  size_t count = 4 * (seed + 1), size = count * sizeof(uint32_t);
  uint32_t *values = malloc(size), sum = seed;
  memset(values, seed, size);
  for (size_t i = 1; i < count; i++) {
    switch (values[i - 1] % 5) {
      case 0: values[i] += values[i - 1] * 31 + i; break;
      case 1: values[i] ^= values[i - 1] >> 3; break;
      case 2: values[i] = (uint32_t)(values[i - 1] / 1.7); break;
      case 3: values[i] = (int8_t)values[i - 1] * i; break;
      default: values[i] = i;
    }
  }
  qsort(values, count, sizeof(uint32_t), ascending);
  memmove(values + 1, values, size - sizeof(uint32_t));
  v128_t lanes = wasm_i32x4_splat(1);
  for (size_t i = 0; i < count; i += 4) {
    lanes = wasm_i32x4_add(wasm_i32x4_mul(lanes, wasm_i32x4_splat(33)), wasm_v128_load(values + i));
    lanes = wasm_v128_xor(lanes, wasm_v128_load32_lane(values + i, wasm_i32x4_splat(0), 2));
  }
  char text[64];
  snprintf(text, sizeof text, "%d %.3f", wasm_i32x4_extract_lane(lanes, 1), wasm_i32x4_extract_lane(lanes, 2) / 3.0);
  for (char *c = text; *c; c++) sum = sum * 131 + *c;
  free(values);
  return sum;
}
