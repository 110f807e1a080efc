//! Each control in NVML's terms. A value of `None` is the driver's own choice: an unlocked clock, or automatic fans.

use nvml_wrapper::{
    Device,
    enum_wrappers::device::{Clock, PerformanceState},
    enums::device::{FanControlPolicy, GpuLockedClocksSetting},
    error::NvmlError,
};

use crate::config::Control;

/// The performance state whose offsets are set: that of the highest clocks.
const TOP_STATE: PerformanceState = PerformanceState::Zero;

/// What a control was set to: a value for each fan, or else a single one.
pub type Reading = Vec<Option<i32>>;

/// Refuses a value that is outside the card's own range.
pub fn check(device: &Device<'_>, control: Control, value: i32) -> Result<(), String> {
    let refused = |why: String| format!("cannot set {}: {why}", control.describe(value));
    let (least, most) = range(device, control).map_err(|error| refused(explain(&error)))?;
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(refused(format!("this card takes {least} to {most} {}; change {}", control.unit(), control.key())))
}

fn range(device: &Device<'_>, control: Control) -> Result<(i32, i32), NvmlError> {
    let (least, most) = match control {
        Control::PowerLimit => {
            let milliwatts = device.power_management_limit_constraints()?;
            (milliwatts.min_limit.div_ceil(1000), milliwatts.max_limit / 1000)
        }
        Control::Fan if device.num_fans()? == 0 => return Err(NvmlError::NotSupported),
        Control::Fan => device.min_max_fan_speed()?,
        Control::CoreClock | Control::MemoryClock => {
            let clock = clock(control);
            // The slowest clock is that of the deepest idle state. Not every card tells.
            let least = device.min_max_clock_of_pstate(clock, PerformanceState::Eight).map_or(1, |(least, _)| least);
            (least, device.max_clock_info(clock)?)
        }
        Control::CoreOffset | Control::MemoryOffset => {
            let offset = device.clock_offset(clock(control), TOP_STATE)?;
            return Ok((offset.min_clock_offset_mhz, offset.max_clock_offset_mhz));
        }
    };
    Ok((least as i32, most as i32))
}

/// The present value, in the form that [`restore`] takes. NVML cannot tell whether a clock is locked.
pub fn read(device: &Device<'_>, control: Control) -> Result<Reading, NvmlError> {
    Ok(match control {
        // In milliwatts, so that a limit such as 187.5 W returns exactly.
        Control::PowerLimit => vec![Some(device.power_management_limit()? as i32)],
        Control::Fan => (0..device.num_fans()?).map(|fan| read_fan(device, fan)).collect::<Result<_, _>>()?,
        Control::CoreClock | Control::MemoryClock => vec![None],
        Control::CoreOffset | Control::MemoryOffset => {
            vec![Some(device.clock_offset(clock(control), TOP_STATE)?.clock_offset_mhz)]
        }
    })
}

fn read_fan(device: &Device<'_>, fan: u32) -> Result<Option<i32>, NvmlError> {
    let is_manual = device.fan_control_policy(fan)? == FanControlPolicy::Manual;
    Ok(if is_manual { Some(device.fan_speed(fan)? as i32) } else { None })
}

/// Puts back what [`read`] gave. A value that is back already, as after a reboot, needs no privilege.
pub fn restore(device: &mut Device<'_>, control: Control, earlier: &[Option<i32>]) -> Result<(), NvmlError> {
    let is_readable = !matches!(control, Control::CoreClock | Control::MemoryClock);
    match (control, earlier) {
        _ if is_readable && read(device, control)? == earlier => Ok(()),
        (Control::Fan, _) => (0..).zip(earlier).try_for_each(|(fan, &percent)| write_fan(device, fan, percent)),
        (Control::PowerLimit, &[Some(milliwatts)]) => device.set_power_management_limit(milliwatts as u32),
        (_, &[value]) => write(device, control, value),
        _ => Err(NvmlError::InvalidArg),
    }
}

/// Sets a value, given in the control's unit.
pub fn write(device: &mut Device<'_>, control: Control, value: Option<i32>) -> Result<(), NvmlError> {
    match (control, value) {
        (Control::PowerLimit, Some(watts)) => device.set_power_management_limit(watts as u32 * 1000),
        (Control::Fan, percent) => (0..device.num_fans()?).try_for_each(|fan| write_fan(device, fan, percent)),
        (Control::CoreClock, Some(mhz)) => {
            let (min_clock_mhz, max_clock_mhz) = (mhz as u32, mhz as u32);
            device.set_gpu_locked_clocks(GpuLockedClocksSetting::Numeric { min_clock_mhz, max_clock_mhz })
        }
        (Control::CoreClock, None) => device.reset_gpu_locked_clocks(),
        (Control::MemoryClock, Some(mhz)) => device.set_mem_locked_clocks(mhz as u32, mhz as u32),
        (Control::MemoryClock, None) => device.reset_mem_locked_clocks(),
        (Control::CoreOffset | Control::MemoryOffset, Some(mhz)) => {
            device.set_clock_offset(clock(control), TOP_STATE, mhz)
        }
        (Control::PowerLimit | Control::CoreOffset | Control::MemoryOffset, None) => Err(NvmlError::InvalidArg),
    }
}

fn write_fan(device: &mut Device<'_>, fan: u32, percent: Option<i32>) -> Result<(), NvmlError> {
    match percent {
        Some(percent) => device.set_fan_speed(fan, percent as u32),
        None => device.set_default_fan_speed(fan),
    }
}

fn clock(control: Control) -> Clock {
    if matches!(control, Control::MemoryClock | Control::MemoryOffset) { Clock::Memory } else { Clock::Graphics }
}

/// An error with its remedy.
pub fn explain(error: &NvmlError) -> String {
    match error {
        NvmlError::NoPermission if cfg!(windows) => "run hashdeck as administrator, or leave the setting out".into(),
        NvmlError::NoPermission => "run hashdeck as root, or leave the setting out".into(),
        NvmlError::NotSupported => "this card does not allow that; leave the setting out".into(),
        NvmlError::FailedToLoadSymbol(_) | NvmlError::FunctionNotFound => {
            "the driver is too old for that; update it, or leave the setting out".into()
        }
        other => format!("{other}; check the value, or leave the setting out"),
    }
}
