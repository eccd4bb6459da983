module GC
  def self.stat(wanted = nil)
    return total_time / 1_000_000 if :time == wanted
    return Primitive.gc_statistic(wanted) || Primitive.gc_pick({}, wanted) if Symbol === wanted

    figures = Primitive.gc_statistics
    figures[:time] = total_time / 1_000_000
    Primitive.gc_pick(figures, wanted)
  end

  def self.stat_heap(index = nil, wanted = nil)
    sizes = Primitive.gc_size_classes
    if index.nil?
      raise TypeError, "non-hash given" unless wanted.nil? || Hash === wanted

      return Primitive.gc_pick(sizes.each_with_index.to_h { |figures, number| [number, figures] }, wanted)
    end
    raise TypeError, "heap_name must be nil or an Integer" unless Integer === index
    raise ArgumentError, "size pool index out of range" unless index.between?(0, sizes.size - 1)

    Primitive.gc_pick(sizes[index], wanted)
  end

  def self.latest_gc_info(wanted = nil)
    was_major, was_asked_for, needs_major = Primitive.gc_latest
    info = Primitive.gc_reasons(was_major, was_asked_for).merge(need_major_by: (:oldgen if needs_major), state: :none)
    info[:gc_by] = nil if count == 0
    Primitive.gc_pick(info, wanted)
  end

  def self.config(settings = nil)
    raise ArgumentError, "ArgumentError" unless settings.nil? || Hash === settings
    raise ArgumentError, 'Attempting to set read-only key "Implementation"' if settings&.key?(:implementation)

    Primitive.gc_allows_major(settings[:rgengc_allow_full_mark]) if settings&.key?(:rgengc_allow_full_mark)
    { rgengc_allow_full_mark: Primitive.gc_allows_major, implementation: "rutile" }
  end

  def self.measure_total_time = @time_at_pause.nil?
  def self.total_time = (@time_at_pause || Primitive.gc_time) - (@unmeasured || 0)

  def self.measure_total_time=(measures)
    @unmeasured = Primitive.gc_time - total_time
    @time_at_pause = measures ? nil : Primitive.gc_time
  end

  def garbage_collect(**) = GC.start(**)
end

class << Primitive
  def gc_pick(figures, wanted)
    case wanted
    when nil then figures
    when Hash then wanted.update(figures)
    when Symbol then figures.fetch(wanted) { raise ArgumentError, "unknown key: #{wanted}" }
    else raise TypeError, "non-hash or symbol given"
    end
  end

  # Dead cells are free as soon as marking ends, so every sweep is immediate.
  def gc_reasons(was_major, was_asked_for)
    { major_by: ((was_asked_for ? :force : :oldgen) if was_major), gc_by: was_asked_for ? :method : :newobj, immediate_sweep: true }
  end
end
