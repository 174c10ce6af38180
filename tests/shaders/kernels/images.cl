// Images of every shape, with given and literal samplers.
// groups: 2 of 16
// buffer: f32 256 as image2d-f
// buffer: f32 256 as image2d-f
// buffer: f32 256 as image3d-f
// buffer: u32 256 as image1d-u
// buffer: u32 256 as image1d_array-i
// buffer: f32 256 as image2d_array-f
// buffer: u32 256 as image1d_buffer-u
// buffer: f32 256 as image3d-f
// buffer: u32 256 as image2d-i
// buffer: u32 1 as sampler
// buffer: f32 1024
// buffer: u32 1024
constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__attribute__((noinline)) float4 twice(read_only image2d_t image, sampler_t sampler, float2 at) {
    return read_imagef(image, sampler, at) * 2;
}

kernel void images(read_only image2d_t plane, read_only image2d_t other, read_only image3d_t volume, read_only image1d_t line,
                   read_only image1d_array_t lines, read_only image2d_array_t planes, read_write image1d_buffer_t texels,
                   write_only image3d_t written, read_write image2d_t both, sampler_t given, global float4 *reals, global int4 *words) {
    const sampler_t mirrored = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
    const sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    int n = get_global_id(0);
    float2 at = (float2)(n - 8, 20 - n) / 16;
    reals += 8 * n;
    words += 8 * n;
    reals[0] = twice(plane, given, at);
    reals[1] = twice(other, mirrored, at);
    reals[2] = read_imagef(plane, bordered, (int2)(n - 4, n % 5));
    reals[3] = n % 3 ? read_imagef(plane, (int2)(n / 2, 1)) : read_imagef(other, (int2)(n / 2, 1));
    reals[4] = read_imagef(volume, given, (float4)(at, at.yx));
    reals[5] = read_imagef(planes, NEAREST, (int4)(n, 1, n % 2, 0));
    words[0] = as_int4(read_imageui(line, NEAREST, 3 * n));
    words[1] = read_imagei(lines, (int2)(n / 2, n % 4));
    words[2] = (int4)(get_image_width(line), get_image_width(texels), get_image_array_size(lines), get_image_array_size(planes));
    words[3] = (int4)(get_image_dim(planes), get_image_height(plane), get_image_depth(volume));
    words[4] = get_image_dim(volume);
    words[5] = (int4)(get_image_channel_order(plane), get_image_channel_data_type(plane), get_image_channel_data_type(line), 0);
    write_imageui(texels, n, read_imageui(texels, n).wzyx + 1);
    write_imagef(written, (int4)(n % 8, n / 8, 1, 0), reals[0]);
    write_imagei(both, (int2)(n % 16, n / 16), ~read_imagei(both, (int2)(n % 16, n / 16)));
}
