require "socket"
require "rutile/database_support"
require "rutile/row_decoder"

module Rutile
  # The connection under a PG::Connection or a Mysql2::Client, and all waiting for it. It is not for programs.
  class DatabaseLink
    # After this, the link is of no more use.
    class Broken < StandardError
    end

    def self.deadline(seconds) = seconds && (Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds)
    def self.time_left(deadline) = deadline && [deadline - Process.clock_gettime(Process::CLOCK_MONOTONIC), 0.0].max

    def self.tcp(host, port, deadline) = over_tcp(Socket.tcp(host, port, open_timeout: time_left(deadline)))

    def self.over_tcp(socket)
      socket.setsockopt(Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1)
      socket.setsockopt(Socket::SOL_SOCKET, Socket::SO_KEEPALIVE, 1)
      new(socket)
    end

    def self.unix(path) = new(UNIXSocket.new(path))
    def self.to(address, deadline) = address.ip? ? tcp(address.ip_address, address.ip_port, deadline) : unix(address.unix_path)

    # What a link needs to start TLS. `verify` is :none, :issuer or :name. `identity` holds the paths of a certificate and
    # its key, and the key's password. `revocations` are files or folders of lists, which must then cover the whole chain.
    def self.tls_client(host, verify, identity: [], revocations: [], sends_name: true, is_strict: false, **settings)
      require "openssl"
      context = OpenSSL::SSL::SSLContext.new
      settings.compact.each { |name, value| context.public_send(:"#{name}=", value) }
      unless revocations.empty?
        context.cert_store = store = OpenSSL::X509::Store.new
        store.set_default_paths unless context.ca_file || context.ca_path
        revocations.each { File.directory?(it) ? store.add_path(it) : store.add_file(it) }
        store.flags = OpenSSL::X509::V_FLAG_CRL_CHECK | OpenSSL::X509::V_FLAG_CRL_CHECK_ALL
      end
      certificate, key, password = identity
      if certificate
        context.cert, *context.extra_chain_cert = OpenSSL::X509::Certificate.load_file(certificate)
        context.key = OpenSSL::PKey.read(File.binread(key || certificate), password)
      end
      Primitive.tls_client_for(context, host, verify, sends_name:, is_strict:)
    rescue OpenSSL::OpenSSLError, SystemCallError => error
      raise Broken, "SSL error: #{error.message}"
    end

    attr_reader :io, :wire
    # What is called with the events, in place of a wait for them.
    attr_writer :waiter

    def initialize(socket)
      @io = socket
      @wire = Primitive.sys_retrying("dup(2)") { Primitive.link_open(socket.fileno) }
    ensure
      socket.close unless @wire
    end

    # Sends and receives until the block gives a true value. Gives nil at the deadline, or after `silence` seconds
    # with no progress. If the caller is interrupted, the running query is cancelled.
    def await(deadline = nil, silence = nil)
      until (outcome = yield)
        if (events = Primitive.link_exchange(@wire))
          break if (outcome = yield) || !wait(events, DatabaseLink.time_left(deadline) || silence)
        else
          Primitive.interrupt_point
        end
      end
      has_ended = true
      outcome || nil
    ensure
      cancel unless has_ended
    end

    def sent? = Primitive.link_sent?(@wire)
    def busy? = Primitive.link_busy?(@wire)
    def cancelling? = Primitive.link_status(@wire) == :cancelling
    def closed? = Primitive.link_status(@wire) == :closed
    def cancel = (Primitive.link_cancel(@wire) if busy?)
    def tls_facts = Primitive.link_tls_facts(@wire)

    def close
      Primitive.link_close(@wire)
      @io.close
    end

    # Closes after one try at sending the goodbye that the block queues.
    def hang_up
      return if closed?

      yield
      Primitive.link_exchange(@wire)
    rescue Broken
      nil
    ensure
      close
    end

    private

    def wait(events, seconds)
      return seconds != 0 && @waiter.call(events) if @waiter

      scheduler = Primitive.io_scheduler
      scheduler ? Primitive.io_scheduled_wait(scheduler, @io, events, seconds) : Primitive.wait_io(@io.fileno, events, seconds&.to_f)
    rescue IOError
      @io.closed? ? raise(Broken, "connection is closed") : raise
    end
  end
end
