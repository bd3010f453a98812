// Uses three libraries at once. Its argument names the device.
#undef NDEBUG
#include <cassert>
#include <iostream>
#include <numeric>

#include "kernels.hpp"
#include "quotients.h"
#include "quotients.hpp"
#include "values.hpp"

using std::vector;

template <class Error, class Call> static std::string message_of(Call call) {
    try {
        call();
    } catch (const Error &error) {
        return error.what();
    }
    return "";
}

static bool has(const std::string &text, const char *part) { return text.find(part) != text.npos; }

static void arrays() {
    auto [sums, total] = quotients::program({2, 1, 3, 6}, 12);
    assert(sums == (vector<int32_t>{6, 10, 12}) && total == 12);
    assert(std::get<0>(quotients::program({}, 1)).empty());
    assert(has(message_of<gpuopt::run_error>([] { quotients::program({2, 0}, 1); }),
               "division by zero"));
    assert(has(message_of<gpuopt::device_error>([] { quotients::use_device("tpu"); }),
               "unknown device"));

    vector<int32_t> twos(1 << 20, 2), expected(twos.size());
    std::iota(expected.begin(), expected.end(), 1);
    assert(std::get<0>(quotients::program(twos, 2)) == expected);
}

static void nested() {
    using Matrix = vector<vector<double>>;
    for (const Matrix &matrix : {Matrix{{1, 2, 3}, {4, 5, 6}}, Matrix{}, Matrix{{}, {}}})
        assert(values::matrix(matrix) == matrix);
    assert(has(message_of<gpuopt::input_error>([] { values::matrix({{1}, {2, 3}}); }),
               "'xs': its rows differ"));

    vector<std::string> words{"größe", "", "a b"};
    assert(values::words(words) == words);
    auto people =
        values::people({{"Ann", {1.5f, 2}, {true, false}}, {"Bo", {3, 1LL << 40}, {false, true}}});
    assert(people.size() == 2 && people[1].name == "Bo" &&
           people[1].home.gru00f6u00dfe == 1LL << 40);
    assert(people[0].home.x == 1.5f && people[1].flags == (vector<bool>{false, true}));

    auto all = values::scalars(-1, 0.5, true, 'c', std::string("a\0", 2));
    assert(all.n == -1 && all.x == 0.5 && all.b && all.c == 'c' && all.s == std::string("a\0", 2));
    assert(values::free(7, 2) == 3);
    assert(has(message_of<gpuopt::error>([] { values::free(1, 0); }), "values.fugl:"));
}

static void written() {
    vector<int32_t> numbers{1, 2, 4};
    assert(values::addReversed(numbers, numbers) == 5 && numbers == (vector<int32_t>{5, 4, 5}));
    vector<values::Point> points{{1, 2}, {3, 4}};
    values::flip(points);
    assert(points[1].x == -3 && points[1].gru00f6u00dfe == 5);
    std::string text = "abc";
    values::shorten(text);
    assert(text == "x");
    std::cout << "before\n";
    values::greet("C++");
    std::cout << "after\n";
}

static void launches() {
    vector<float> ys{1, 2, 3};
    kernels::saxpy(ys, {10, 20, 30}, 2, {{ys.size()}});
    assert(ys == (vector<float>{21, 42, 63}));

    struct Point {
        short x;
        float y;
        int near[2];
    };
    vector<Point> points{{1, 2, {3, 4}}, {5, 6, {7, 8}}};
    vector<uint32_t> file(2, 9);
    kernels::move(points, {10, 0.5f, 100, 0}, file, 1, {{2}, {1}});
    assert(points[1].x == 15 && points[1].y == 6.5f && points[1].near[1] == 108 && file[1] == 1);

    vector<int64_t> seen(6);
    kernels::sizes(seen, {{8, 6}, {4, 2}});
    assert(seen == (vector<int64_t>{4, 2, 1, 2, 3, 1}));
    assert(has(message_of<gpuopt::input_error>([&] { kernels::sizes(seen, {{8, 6}, {3, 2}}); }),
               "does not divide"));
}

int main(int, char **words) {
    quotients::use_device(words[1]);
    kernels::use_device(words[1]);
    arrays();
    nested();
    written();
    launches();
}
