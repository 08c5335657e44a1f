#include <stdexcept>

extern "C" void bad_driver_throw(const char *message)
{
    throw std::runtime_error(message);
}
