#ifndef GPUOPT_LIBRARY_1_HPP
#define GPUOPT_LIBRARY_1_HPP

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpuopt {

struct error : std::runtime_error {
    using std::runtime_error::runtime_error;
};
/// An argument does not fit its parameter.
struct input_error : error {
    using error::error;
};
/// The program faulted while it ran.
struct run_error : error {
    using error::error;
};
/// A device is missing or has failed.
struct device_error : error {
    using error::error;
};

/// The work-items of a kernel: `{{n}}`, or with a local size, `{{64, 64}, {8, 8}}`.
struct nd_range : gpuopt_nd_range {
    struct number {
        int64_t value;
        template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
        number(T given) : value(static_cast<int64_t>(given)) {}
    };

    /// Were these a plain list, `{{64}, {8}}` would be taken for one global size.
    struct numbers {
        std::vector<int64_t> values;
        numbers(std::initializer_list<number> given = {}) {
            for (number each : given) values.push_back(each.value);
        }
    };

    nd_range(const numbers &global, const numbers &local = {}, const numbers &offset = {})
        : gpuopt_nd_range() {
        rank = static_cast<int>(global.values.size());
        fill(global_size, global.values);
        fill(local_size, local.values);
        fill(global_offset, offset.values);
    }

  private:
    void fill(int64_t *place, const std::vector<int64_t> &values) const {
        if (rank > 3 || (!values.empty() && values.size() != static_cast<size_t>(rank)))
            throw input_error("error: the parts of a range must have one rank, of at most 3");
        std::copy(values.begin(), values.end(), place);
    }
};

/// The bytes of any vector, for a kernel's pointer to vectors, structs or `void`.
template <class Void> struct basic_bytes {
    Void *data;
    int64_t size;

    template <class Vector,
              class = decltype(std::declval<Void *&>() = std::declval<Vector>().data())>
    basic_bytes(Vector &&vector)
        : data(vector.data()), size(static_cast<int64_t>(vector.size() * sizeof *vector.data())) {}
};
using bytes = basic_bytes<void>;
using const_bytes = basic_bytes<const void>;

/// A value crosses as one contiguous array, a column, for each kind of scalar within it.
namespace detail {

struct column {
    size_t element_size = 0;
    std::vector<int64_t> shape;
    std::vector<int64_t> storage; // Of a scalar, or of elements that had to be gathered.
    void *data = nullptr;
    size_t done = 0;        // The bytes that have been put or taken.
    bool is_padded = false; // Whether even a single string may be shorter than its room.

    char *next(size_t count) {
        char *place = static_cast<char *>(data) + done;
        done += count;
        return place;
    }

    void make_room() {
        size_t count = element_size;
        for (int64_t &extent : shape)
            count *= static_cast<size_t>(extent = std::max<int64_t>(extent, 0));
        storage.resize((count + 7) / 8);
        data = storage.data();
    }
};

struct ragged {};

/// Each step is given the value's first column, and the number of arrays around the value.
template <class T, class = void> struct codec;

template <class T> struct codec<T, std::enable_if_t<std::is_arithmetic_v<T>>> {
    static constexpr size_t width = 1;

    static void declare(column *c, size_t depth) {
        c->element_size = sizeof(T), c->shape.assign(depth, -1);
    }
    static void measure(const T &, column *, size_t) {}
    static void put(const T &value, column *c, size_t) {
        std::memcpy(c->next(sizeof(T)), &value, sizeof(T));
    }
    static void take(T &value, column *c, size_t) {
        std::memcpy(&value, c->next(sizeof(T)), sizeof(T));
    }
};

/// In an array, strings are padded with NUL bytes to one width.
template <> struct codec<std::string> {
    static constexpr size_t width = 1;

    static void declare(column *c, size_t depth) { codec<char>::declare(c, depth + 1); }
    static void measure(const std::string &text, column *c, size_t depth) {
        c->shape[depth] = std::max(c->shape[depth], static_cast<int64_t>(text.size()));
    }
    static void put(const std::string &text, column *c, size_t depth) {
        std::copy(text.begin(), text.end(), c->next(static_cast<size_t>(c->shape[depth])));
    }
    static void take(std::string &text, column *c, size_t depth) {
        size_t count = static_cast<size_t>(c->shape[depth]);
        const char *start = c->next(count);
        while ((depth || c->is_padded) && count && !start[count - 1]) count--;
        text.assign(start, start + count);
    }
};

template <class T> constexpr bool is_plain = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

template <class T> struct codec<std::vector<T>> {
    static constexpr size_t width = codec<T>::width;

    static void declare(column *c, size_t depth) { codec<T>::declare(c, depth + 1); }
    static void measure(const std::vector<T> &items, column *c, size_t depth) {
        int64_t count = static_cast<int64_t>(items.size());
        if (c->shape[depth] >= 0 && c->shape[depth] != count) throw ragged();
        for (size_t i = 0; i < width; i++) c[i].shape[depth] = count;
        if constexpr (!std::is_arithmetic_v<T>)
            for (const T &item : items) codec<T>::measure(item, c, depth + 1);
    }
    static void put(const std::vector<T> &items, column *c, size_t depth) {
        if constexpr (is_plain<T>)
            std::copy(items.begin(), items.end(),
                      reinterpret_cast<T *>(c->next(items.size() * sizeof(T))));
        else
            for (const auto &item : items) codec<T>::put(item, c, depth + 1);
    }
    static void take(std::vector<T> &items, column *c, size_t depth) {
        size_t count = static_cast<size_t>(c->shape[depth]);
        if constexpr (is_plain<T>) {
            const T *start = reinterpret_cast<const T *>(c->next(count * sizeof(T)));
            items.assign(start, start + count);
        } else {
            items.resize(count);
            for (size_t i = 0; i < count; i++) {
                T item{};
                codec<T>::take(item, c, depth + 1);
                items[i] = std::move(item);
            }
        }
    }
};

/// `Fields::of` gives a tuple of references to the fields of a `T`, which have the types `F`.
template <class T, class Fields, class... F> struct fields_codec {
    static constexpr size_t width = (codec<F>::width + ...);

    static void declare(column *c, size_t depth) {
        ((codec<F>::declare(c, depth), c += codec<F>::width), ...);
    }
    static void measure(const T &value, column *c, size_t depth) {
        std::apply(
            [&](const F &...f) { ((codec<F>::measure(f, c, depth), c += codec<F>::width), ...); },
            Fields::of(value));
    }
    static void put(const T &value, column *c, size_t depth) {
        std::apply(
            [&](const F &...f) { ((codec<F>::put(f, c, depth), c += codec<F>::width), ...); },
            Fields::of(value));
    }
    static void take(T &value, column *c, size_t depth) {
        std::apply([&](F &...f) { ((codec<F>::take(f, c, depth), c += codec<F>::width), ...); },
                   Fields::of(value));
    }
};

/// What has no fields crosses as a false `bool`, so that an array of it has a shape.
template <class T, class Fields> struct fields_codec<T, Fields> {
    static constexpr size_t width = 1;

    static void declare(column *c, size_t depth) { codec<bool>::declare(c, depth); }
    static void measure(const T &, column *, size_t) {}
    static void put(const T &, column *, size_t) {}
    static void take(T &, column *, size_t) {}
};

struct itself {
    template <class T> static T &of(T &value) { return value; }
};

template <auto... Member> struct members {
    template <class T> static auto of(T &value) { return std::tie(value.*Member...); }
};

template <class... F>
struct codec<std::tuple<F...>> : fields_codec<std::tuple<F...>, itself, F...> {};

template <class T, auto... Member>
struct record_codec
    : fields_codec<T, members<Member...>, std::decay_t<decltype(std::declval<T>().*Member)>...> {};

template <class T> constexpr bool lies_ready = false;
template <class T> constexpr bool lies_ready<std::vector<T>> = is_plain<T>;

struct library {
    gpuopt_code (*call)(int, const gpuopt_operand *, const gpuopt_operand *,
                        const gpuopt_nd_range *);
    const char *(*message)();
    void (*release)(const void *);

    void require(gpuopt_code code) const {
        if (code == GPUOPT_INPUT_ERROR) throw input_error(message());
        if (code == GPUOPT_DEVICE_ERROR) throw device_error(message());
        if (code != GPUOPT_OK) throw run_error(message());
    }
};

class call {
  public:
    explicit call(library home) : home_(home) {}
    call(const call &) = delete;
    ~call() {
        for (column &c : results_)
            if (!c.shape.empty()) home_.release(c.data);
    }

    /// Adds an argument, and gives the number of its first column.
    template <class T> size_t give(const char *name, const T &value) {
        column *c = add<T>(arguments_);
        try {
            codec<T>::measure(value, c, 0);
        } catch (ragged) {
            throw input_error(std::string("error: argument '") + name +
                              "': its rows differ in length");
        }
        if constexpr (lies_ready<T>) {
            c->data = const_cast<typename T::value_type *>(value.data());
        } else {
            for (size_t i = 0; i < codec<T>::width; i++) c[i].make_room();
            codec<T>::put(value, c, 0);
        }
        return arguments_.size() - codec<T>::width;
    }

    template <class Void> void give_bytes(basic_bytes<Void> value) {
        column *c = add<std::string>(arguments_);
        c->shape[0] = value.size, c->data = const_cast<void *>(value.data);
    }

    template <class Result> Result run(int function, const gpuopt_nd_range *range = nullptr) {
        if constexpr (!std::is_void_v<Result>) add<Result>(results_);
        std::vector<gpuopt_operand> given, wanted;
        for (column &c : arguments_) given.push_back({c.data, c.shape.data()});
        for (column &c : results_) {
            if (c.shape.empty()) c.make_room();
            wanted.push_back({c.shape.empty() ? c.data : &c.data, c.shape.data()});
        }
        home_.require(home_.call(function, given.data(), wanted.data(), range));
        if constexpr (!std::is_void_v<Result>) {
            Result result{};
            codec<Result>::take(result, results_.data(), 0);
            return result;
        }
    }

    /// Leaves the final value in a written argument.
    template <class T> void take_back(T &value, size_t first) {
        if constexpr (!lies_ready<T>) {
            for (size_t i = first; i < first + codec<T>::width; i++) {
                arguments_[i].done = 0;
                arguments_[i].is_padded = true;
            }
            codec<T>::take(value, &arguments_[first], 0);
        }
    }

  private:
    template <class T> static column *add(std::vector<column> &columns) {
        columns.resize(columns.size() + codec<T>::width);
        column *first = &columns[columns.size() - codec<T>::width];
        codec<T>::declare(first, 0);
        return first;
    }

    library home_;
    std::vector<column> arguments_, results_;
};

} // namespace detail
} // namespace gpuopt

#endif
