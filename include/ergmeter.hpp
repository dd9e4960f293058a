// ergmeter for C++11 and later: regions and meters that end with their scope.
#ifndef ERGMETER_HPP
#define ERGMETER_HPP

#include "ergmeter.h"

#include <memory>
#include <stdexcept>
#include <string>

namespace erg
{

// A region from construction to destruction. A C string must outlive it; a std::string is copied.
class scope
{
  public:
    explicit scope(const char *name) : name_(name)
    {
        erg_begin(name_);
    }
    explicit scope(const std::string &name) : copy_(new std::string(name)), name_(copy_->c_str())
    {
        erg_begin(name_);
    }
    explicit scope(const erg_region *region) : region_(region)
    {
        erg_region_begin(region_);
    }
    ~scope()
    {
        if (region_)
            erg_region_end(region_);
        else
            erg_end(name_);
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    std::unique_ptr<const std::string> copy_;
    const char *name_ = nullptr;
    const erg_region *region_ = nullptr;
};

#if defined(__cpp_exceptions)

// Throws std::runtime_error with the library's message where the C function fails.
class meter
{
  public:
    explicit meter(const std::string &channels, int id = 0, unsigned flags = 0)
    {
        const erg_meter_options options = {sizeof(options), id, flags};
        erg_meter *opened = nullptr;
        check(erg_meter_open(&opened, channels.c_str(), &options));
        meter_.reset(opened);
    }
    void start()
    {
        check(erg_meter_start(meter_.get()));
    }
    void sample()
    {
        check(erg_meter_sample(meter_.get()));
    }
    void stop()
    {
        check(erg_meter_stop(meter_.get()));
    }
    // Valid until the next start, sample or stop.
    const erg_value &operator[](const std::string &channel)
    {
        const erg_value *value = erg_values_find(erg_meter_values(meter_.get()), channel.c_str());
        if (!value)
            throw std::out_of_range("the meter has no channel '" + channel + "'");
        return *value;
    }

  private:
    struct closer {
        void operator()(erg_meter *meter) const
        {
            erg_meter_close(meter);
        }
    };
    static void check(int result)
    {
        if (result < 0)
            throw std::runtime_error(erg_error());
    }
    std::unique_ptr<erg_meter, closer> meter_;
};

#endif

} // namespace erg

#endif
