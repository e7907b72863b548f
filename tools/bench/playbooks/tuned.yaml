# One command a host, with its cards in parallel.
- hosts: all
  tasks:
    - name: Read all cards
      ansible.builtin.raw: sudo -n sh -c {{ (card_function + "for address in " + cards | join(" ") + "; do card $address & done; wait") | quote }}
