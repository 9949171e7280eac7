// dlib's SURF, for dlib_surf.py.
//
//     dlib_surf WIDTH HEIGHT < grey bytes > rows of doubles: x, y and 64 values
//
// The milliseconds of CPU time that it took go to standard error.
#include <dlib/array2d.h>
#include <dlib/image_keypoint/surf.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

int main(int count, char **words) {
    if (count != 3)
        return 2;
    dlib::array2d<unsigned char> image(std::atol(words[2]), std::atol(words[1]));
    if (std::fread(&image[0][0], 1, image.size(), stdin) != image.size())
        return 2;
    std::clock_t start = std::clock();
    auto points = dlib::get_surf_points(image, 1000000);
    std::fprintf(stderr, "%f\n", 1000.0 * (std::clock() - start) / CLOCKS_PER_SEC);
    for (const auto &point : points) {
        const double place[] = {point.p.center.x(), point.p.center.y()};
        std::fwrite(place, sizeof(double), 2, stdout);
        std::fwrite(&point.des(0), sizeof(double), 64, stdout);
    }
}
