/* Spends its time in a function with a mangled name. */
#include <ctime>

namespace shapes
{
template <typename T> struct Grid {
    __attribute__((noinline)) static T relax(T rounds)
    {
        volatile T turn = 0;
        while (turn < rounds)
            turn = turn + 1;
        return turn;
    }
};
} // namespace shapes

int main(int argc, char ** /*unused*/)
{
    while (std::clock() < CLOCKS_PER_SEC / 10)
        shapes::Grid<long>::relax(argc * 100000L);
}
