require_relative "../check"

Entry = Struct.new(:key)

class Account
  attr_accessor :owner
end

def round_trip(object) = Marshal.load(Marshal.dump(object))

check "the bytes are CRuby's" do
  assert_equal "\x04\b[\ti\x02,\x01:\x06a;\x00I\"\x06b\x06:\x06ET".b, Marshal.dump([300, :a, :a, "b"])
end

check "core values come back equal" do
  values = [nil, -129, 2**40, -2**70, 1e-7, :é, "é".encode("UTF-16LE"), 1..2, { a: [1] }, Entry.new(1), Set[1], 1r / 3, 2i,
            /é/i, Time.at(1, 5, :nsec, in: "+01:00"), Time.utc(1800), Comparable]
  assert_equal values, round_trip(values)
end

check "sharing and cycles are kept" do
  account = Account.new
  account.owner = [account, account]
  copy = round_trip(account)
  assert copy.owner.all? { it.equal?(copy) }
end

check "what cannot be dumped is refused" do
  assert_raises(TypeError) { Marshal.dump(proc {}) }
  assert_raises(TypeError) { Marshal.dump([1].each) }
  assert_raises(TypeError) { Marshal.dump(Class.new.new) }
end

check "every truncation of a dump is refused" do
  dump = Marshal.dump([2**70, "text", { a: 1.5 }, Entry.new(1)])
  dump.size.times { |length| assert_raises(ArgumentError) { Marshal.load(dump[0, length]) } }
end

check "absurdly nested data is bad data" do
  assert_raises(ArgumentError, "exceed depth limit") { Marshal.load("\x04\b#{"[\x06" * 200_000}0") }
end

check "any negative depth means no limit" do
  assert_equal [[1]], Marshal.load(Marshal.dump([[1]], -(2**31)))
  assert_equal [[1]], Marshal.load(Marshal.dump([[1]], -(2**63)))
end

check "a Time keeps its nanoseconds and its offset" do
  time = Time.at(86_400, 123_456_789, :nsec, in: "-03:30")
  copy = Marshal.load(Marshal.dump(time))
  assert_equal [123_456_789, -12_600], [copy.nsec, copy.utc_offset]
end

class Sealed
  def marshal_dump = (+"state").tap { it.instance_variable_set(:@note, 1) }

  def marshal_load(state)
    @note = state.instance_variable_get(:@note)
    freeze
  end
end

check "an object may freeze itself once it has taken its state's variables" do
  assert_equal 1, Marshal.load(Marshal.dump(Sealed.new)).instance_variable_get(:@note)
end
